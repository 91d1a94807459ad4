"""Commands for API keys and dashboard users."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from periscore.access.principal import Role, Scope
from periscore.cli.database import operator, transaction
from periscore.cli.terminal import show

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from periscore.changes.store import Subject

keys_app = typer.Typer(no_args_is_help=True, help="Manage API keys.")
users_app = typer.Typer(no_args_is_help=True, help="Manage the dashboard's users.")

FromStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Otherwise one is made up and printed.")
]


def note(
    connection: Connection, subject: Subject, action: str, name: str, detail: str | None = None
) -> None:
    from periscore.changes import store as changes

    changes.add(connection, operator(), subject, action, name, detail)


@keys_app.command()
def create(
    name: str,
    scope: Annotated[
        list[Scope] | None, typer.Option(help="May be repeated.", show_default="score")
    ] = None,
) -> None:
    """Make a key and print it. Only its hash is stored."""
    from periscore.access import keys

    with transaction() as connection:
        key = keys.create(connection, name, scopes := scope or [Scope.SCORE])
        note(connection, "key", "created", name, f"Scopes: {', '.join(scopes)}")
    typer.echo(key)


@keys_app.command("list")
def list_keys() -> None:
    """Show the keys' names and scopes."""
    from periscore.access import keys

    with transaction(write=False) as connection:
        rows = [
            [
                key["name"],
                ",".join(key["scopes"]),
                key["created_at"].date(),
                "revoked" if key["revoked_at"] else "active",
            ]
            for key in keys.listing(connection)
        ]
    show(["NAME", "SCOPES", "CREATED", "STATE"], rows)


@keys_app.command()
def revoke(name: str) -> None:
    """Stop a key from working, on every worker within seconds."""
    from periscore.access import keys

    with transaction() as connection:
        keys.revoke(connection, name)
        note(connection, "key", "revoked", name)
    typer.echo(f"Revoked {name}")


def new_password(*, from_stdin: bool) -> tuple[str, str]:
    """Its hash, and what to tell the operator."""
    from periscore.access import passwords

    password = sys.stdin.readline().rstrip("\r\n") if from_stdin else passwords.generate()
    return passwords.hash_password(
        password
    ), "Password set" if from_stdin else f"Password: {password}"


@users_app.command()
def add(name: str, role: Role = Role.ANALYST, password_stdin: FromStdin = False) -> None:
    """Add a user."""
    from periscore.access import users

    hashed, message = new_password(from_stdin=password_stdin)
    with transaction() as connection:
        users.add(connection, name, role, hashed)
        note(connection, "user", "added", name.lower(), f"Role: {role}")
    typer.echo(f"Added {name} as {role}\n{message}")


@users_app.command("list")
def list_users() -> None:
    """Show the users and their roles."""
    from periscore.access import users

    with transaction(write=False) as connection:
        rows = [
            [user["name"], user["role"], user["created_at"].date()]
            for user in users.listing(connection)
        ]
    show(["NAME", "ROLE", "CREATED"], rows)


@users_app.command()
def password(name: str, password_stdin: FromStdin = False) -> None:
    """Give a user a new password, and end their sessions."""
    from periscore.access import users

    hashed, message = new_password(from_stdin=password_stdin)
    with transaction() as connection:
        users.set_password(connection, name, hashed)
        note(connection, "user", "changed", name.lower(), "New password")
    typer.echo(message)


@users_app.command("sign-out")
def sign_out(name: str) -> None:
    """End all of a user's sessions."""
    from periscore.access import users

    with transaction() as connection:
        users.sign_out_everywhere(connection, name)
        note(connection, "user", "signed out", name.lower())
    typer.echo(f"Signed {name} out everywhere")


@users_app.command()
def remove(name: str) -> None:
    """Remove a user. Their verdicts stay in the history."""
    from periscore.access import users

    with transaction() as connection:
        users.remove(connection, name)
        note(connection, "user", "removed", name.lower())
    typer.echo(f"Removed {name}")
