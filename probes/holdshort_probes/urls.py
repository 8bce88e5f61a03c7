"""Git remote addresses: where one leads, however it is spelled."""

import os
import re

# People paste passwords with a slash in them. Only a number between the colon and a slash is a port.
_LOGIN = r"(?:[^/:\[]*:(?!\d{1,5}/)[^@/]*/[^@]*@(?:[^/]*@)?|[^/]*@)"
_URL = re.compile(rf"(?P<scheme>[a-z][\w+.-]*)://{_LOGIN}?(?P<host>[^/]*)(?P<path>.*)", re.I | re.S)
_SCP = re.compile(r"(?:[^/:@]*@)?(?P<host>\[[^\]]*\]|[^/:]+):(?P<path>.*)", re.S)
_USUAL_PORTS = re.compile(r":(22|80|443|9418)?$")


def server(url: str) -> str:
    """The host that serves it; empty for a local path."""
    match = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if match is None or url.startswith("file://"):
        return ""
    return _USUAL_PORTS.sub("", match["host"].lower())


def absolute(url: str, clone: str) -> str:
    """A local path as git would find it from inside the clone; any other address unchanged."""
    if server(url) or url.startswith("file://"):
        return url
    return os.path.realpath(os.path.join(clone, os.path.expanduser(url)))


def identity(url: str, clone: str) -> str:
    """Equal for two addresses of one repository: ssh or https, with or without a login or `.git`."""
    match = _URL.fullmatch(url) or _SCP.fullmatch(url)
    path = match["path"] if match else url
    # Forges ignore case in the path; a file system does not.
    place = f"{server(url)}/{path.strip('/').lower()}" if server(url) else absolute(path, clone)
    return place.removesuffix(".git").rstrip("/")


def same_repository(one: str, other: str, clone: str) -> bool:
    """As `identity`, but a forge that serves both ssh and HTTP does so on two ports, which can be any."""
    places = [identity(url, clone) for url in (one, other)]
    if uses_ssh(one) != uses_ssh(other):
        places = [re.sub(r"^([^/]+):\d+/", r"\1/", place) for place in places]
    return places[0] == places[1]


def without_login(url: str) -> str:
    """Over HTTP the user name is often the token itself, so it goes too; ssh needs its user."""
    found = re.match(rf"((?:[\w+.-]+::)?[\w+.-]+://)({_LOGIN})", url)
    if found is None:
        return url
    scheme, user = found[1], found[2].removesuffix("@").partition(":")[0]
    over_http = scheme.lower().endswith(("http://", "https://"))
    return scheme + ("" if over_http else f"{user}@") + url[found.end() :]


def uses_ssh(url: str) -> bool:
    return bool(server(url)) and ("://" not in url or "ssh" in url.partition("://")[0])


def on_a_forge(url: str) -> bool:
    """Forges are reached over HTTP or as the user `git`."""
    return url.startswith("http") or "git@" in url


def ssh_destination(url: str) -> list[str] | None:
    """The arguments that git would give ssh; None for another transport, or a form that we leave to git."""
    if found := re.match(r"(?:git\+)?ssh://(\w[\w.@-]*)(?::(\d+))?/", url):
        return ["-p", found[2], found[1]] if found[2] else [found[1]]
    found = re.match(r"(\w[\w.@-]*):(?!:|//)", url)
    return [found[1]] if found else None
