"""Reads holdover.toml and the HOLDOVER_* variables. This is on the start-up path, so it imports little."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from holdover.contract.model import Settings
from holdover.errors import ConfigError

DEFAULT_FILE = Path("holdover.toml")

_SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)
_OVERRIDABLE = tuple(name for name in Settings.__struct_fields__ if name not in ("allow", "workflow"))


def load_settings(path: Path | None = None) -> Settings:
    """The settings in force: the file's, overridden by the variables. Raises ConfigError."""
    try:
        return valid_settings(settings_file(path))
    except ConfigError:
        fallback = environment_settings()
        if fallback.disabled:  # the off switch has to work when everything else is wrong
            return fallback
        raise


def valid_settings(file: Path | None) -> Settings:
    """As `load_settings`, but a mistake is an error even when holdover is switched off."""
    return replace(
        _read(file) if file else Settings(),
        **{name: value for name in _OVERRIDABLE if (value := _variable(name)) is not None},
    )


def environment_settings() -> Settings:
    """The defaults, overridden by those variables that are valid."""
    valid = {}
    for name in _OVERRIDABLE:
        with suppress(ConfigError):
            if (value := _variable(name)) is not None:
                valid[name] = value
    return Settings(**valid)


def settings_file(path: Path | None = None) -> Path | None:
    """The file that holds the settings, if there is one."""
    if path is not None:
        return path
    if named := os.environ.get("HOLDOVER_CONFIG"):
        return Path(named)
    return DEFAULT_FILE if os.path.lexists(DEFAULT_FILE) else None


def unread_beside(script: Path) -> str | None:
    """What to tell a user who keeps a holdover.toml with the program, and runs it from elsewhere."""
    beside, read = (script if script.is_dir() else script.parent) / DEFAULT_FILE, settings_file()
    if not os.path.isfile(beside) or (read and os.path.realpath(read) == os.path.realpath(beside)):
        return None
    from holdover.contract.spelling import as_typed

    instead = f"{read} was" if read else "it is not in the working folder"
    return f"{as_typed(str(beside))} was not read ({instead}); to apply it, name it in HOLDOVER_CONFIG"


def _read(file: Path) -> Settings:
    """What one file says, with its paths made absolute."""
    document = read_toml(file)
    try:
        settings = msgspec.convert(document, Settings)
    except msgspec.ValidationError as error:
        from holdover.contract.mistakes import first_mistake

        raise ConfigError(f"{file}: {first_mistake(document) or error}") from None
    workflows = {
        name: replace(contract, evidence=_absolute(contract.evidence, file.parent))
        for name, contract in settings.workflow.items()
    }
    return replace(settings, journal=_absolute(settings.journal, file.parent), workflow=workflows)


def read_text(file: Path, what: str) -> str:
    """A file that people edit."""
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"{file}: cannot read the {what}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{file}: expected UTF-8 text; save the file as UTF-8") from None


def read_toml(file: Path, what: str = "settings") -> dict[str, Any]:
    import tomllib

    text = read_text(file, what)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ConfigError(f"{file}: its lists or tables are nested too deeply") from None
    except ValueError as error:  # bad syntax, or a number with thousands of digits
        from holdover.contract.mistakes import syntax_mistake

        raise ConfigError(f"{file}: {syntax_mistake(text, error)}") from None


def _absolute(path: str | None, folder: Path) -> str | None:
    if path and "\0" in path:
        raise ConfigError(f"the path {path!r} holds a NUL character")
    try:
        return path and os.path.abspath(folder / os.path.expanduser(path))
    except OSError as error:
        raise ConfigError(f"cannot find the working folder, which {path} is relative to: {error.strerror}") from None


def _variable(name: str) -> Any:
    """The value that a variable gives to a setting, or None if it is not set."""
    variable = f"HOLDOVER_{name.upper()}"
    text = os.environ.get(variable, "").strip()
    if not text:
        return None
    if name == "journal":
        return _absolute(text, Path())
    default = getattr(Settings(), name)
    value: object = text
    if isinstance(default, bool):
        value = _SWITCH.get(text.lower(), text)
    elif isinstance(default, tuple):
        value = [part.strip() for part in text.split(",") if part.strip()]
    try:
        return getattr(msgspec.convert({name: value}, Settings, strict=False), name)
    except msgspec.ValidationError:
        from holdover.contract.mistakes import expected_of

        raise ConfigError(f"{variable}: expected {expected_of(name)}, got {text!r}") from None
