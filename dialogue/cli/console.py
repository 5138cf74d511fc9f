"""Letting a person play an agent at the terminal."""

import click

from planning.errors import UsageError

human_option = click.option("--human", metavar="AGENT", help="Play this agent yourself, from numbered moves.")


class Terminal:
    """A `Console` that writes to standard error, so that standard output holds only the result."""

    def show(self, text: str) -> None:
        click.echo(text, err=True)

    def choose(self, prompt: str, count: int) -> int:
        try:
            chosen: int = click.prompt(prompt, type=click.IntRange(1, count), default=1, err=True)
        except click.Abort as abort:
            if isinstance(abort.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            self.show("")
            raise UsageError("The input ended before the dialogue did.") from None
        self.show("")
        return chosen
