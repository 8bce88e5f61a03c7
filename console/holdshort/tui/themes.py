"""Loading themes: ours, and the user's own from the config folder."""

import tomllib
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

import msgspec
from rich.style import Style
from textual.color import Color, ColorParseError
from textual.theme import BUILTIN_THEMES, Theme

DEFAULT = "dark"
PLAIN = "16-colour"
STYLESHEET = files("holdshort_themes").joinpath("console.tcss").read_text("utf-8")


class Colours(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    dark: bool
    background: str
    surface: str
    foreground: str
    muted: str
    border: str
    accent: str
    cursor: str
    fail: str
    unknown: str
    warn: str
    ok: str
    parked: str

    @property
    def is_ansi(self) -> bool:
        return self.background.startswith("ansi_")


def load_themes(user_folder: Path) -> tuple[dict[str, Colours], list[str]]:
    """The good ones by name, and a complaint for each broken one."""
    ours = sorted(
        files("holdshort_themes").iterdir(), key=lambda file: (file.name != f"{DEFAULT}.toml", file.name)
    )
    themes: dict[str, Colours] = {}
    complaints = []
    for file in (*ours, *sorted(user_folder.glob("*.toml"))):
        if file.name.endswith(".toml"):
            try:
                themes[file.name.removesuffix(".toml")] = _load(file, themes)
            except (OSError, ValueError, ColorParseError) as error:
                complaints.append(f"theme {file.name} is not loaded: {error}")
    return themes, complaints


def textual_theme(name: str, colours: Colours) -> Theme:
    inherited = BUILTIN_THEMES["ansi-dark"].variables if colours.is_ansi else {}
    return Theme(
        name,
        primary=colours.accent,
        accent=colours.accent,
        warning=colours.warn,
        error=colours.fail,
        success=colours.ok,
        foreground=colours.foreground,
        background=colours.background,
        surface=colours.surface,
        panel=colours.surface,
        dark=colours.dark,
        ansi=colours.is_ansi,
        variables=inherited | {"muted": colours.muted, "frame": colours.border},
    )


def palette(colours: Colours) -> dict[str, Style]:
    """A Rich style for each style name that `show` uses."""

    def ink(value: str) -> Style:
        return Style(color=Color.parse(value).rich_color)

    bold = Style(bold=True)
    muted = Style(dim=True) if colours.is_ansi else ink(colours.muted)
    cursor = Style(reverse=True) if colours.is_ansi else Style(bgcolor=Color.parse(colours.cursor).rich_color)
    return {
        **{
            status: ink(getattr(colours, status))
            for status in ("fail", "unknown", "warn", "ok", "parked", "accent")
        },
        **{
            "": Style(),
            "muted": muted,
            "pending": muted,
            "snoozed": muted,
            "strong": bold,
            "file": bold,
            "cursor": cursor,
        },
        **{"heading": bold + ink(colours.accent), "added": ink(colours.ok), "removed": ink(colours.fail)},
    }


def _load(file: Traversable, known: dict[str, Colours]) -> Colours:
    """A theme gives only what differs from the built-in dark or light one."""
    given = tomllib.loads(file.read_text("utf-8-sig"))
    base = known.get(DEFAULT if given.get("dark", True) else "light")
    colours = msgspec.convert((msgspec.structs.asdict(base) if base else {}) | given, Colours)
    for value in msgspec.structs.astuple(colours)[1:]:
        Color.parse(value)  # Textual would accept a bad one, and crash on applying it
    return colours
