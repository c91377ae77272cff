"""On PYTHONPATH, this lets a test direct a real fit by the job's name, without racing against it.

hold-*   waits while a file of that name exists, in native code and with the GIL held
die      is killed, as the kernel does to a process that uses too much memory
raise    raises an error that quotes a row
starve   asks for more memory than there is
watch-*  writes to a file of that name what the fit's process imported and compiled
"""

import sys

if "lowfold_service.jobs.fit" in sys.orig_argv:
    import ctypes
    import json
    import os
    import signal
    from pathlib import Path

    from numba.core.event import install_recorder

    from lowfold import training

    stage, real_train, at_fork = Path(os.environ["TEST_STAGE"]), training.train, set()
    os.register_at_fork(before=lambda: at_fork.update(sys.modules))

    def train(table, spec, *args, **options):
        name = spec.name or ""
        if name.startswith("hold"):
            with (stage / f"{name}.pids").open("a") as pids:
                print(os.getpid(), file=pids)
            while (stage / name).exists():
                ctypes.PyDLL(None).usleep(50_000)
        if name == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if name == "raise":
            raise ZeroDivisionError("a private row")
        if name == "starve":
            bytearray(2**60)
        with install_recorder("numba:compiler_lock") as compiled:  # Taken to load a cached kernel too.
            model = real_train(table, spec, *args, **options)
        if name.startswith("watch"):
            assert model.card
            facts = {"imported": sorted(set(sys.modules) - at_fork), "compiled": len(compiled.buffer)}
            (stage / name).write_text(json.dumps(facts))
        return model

    training.train = train
