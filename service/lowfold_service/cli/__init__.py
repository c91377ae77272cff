"""The `lowfold` command."""

import typer

app = typer.Typer()


@app.command()
def serve() -> None:
    """Run the API. Without a Redis URL it also runs the jobs."""
    from lowfold_service import server
    from lowfold_service.settings import Settings

    server.serve(Settings())


@app.command()
def worker() -> None:
    """Run the jobs that are queued on Redis."""
    from lowfold_service.jobs import run_worker
    from lowfold_service.settings import Settings

    run_worker(Settings())


def main() -> None:
    app()
