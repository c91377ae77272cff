"""Gets every kernel ready, and says so if that will take long."""

import logging

from numba.core.event import Event, Listener, install_listener

from lowfold import catalogue

log = logging.getLogger(__name__)


class _CompileNotice(Listener):
    given = False

    def on_start(self, event: Event) -> None:
        if not self.given:
            self.given = True
            log.info("Compiling kernels, once after installing. This may take a minute.")

    def on_end(self, event: Event) -> None:
        pass


def warm_up() -> None:
    with install_listener("numba:compile", _CompileNotice()):
        catalogue.warm_up()
