"""What the user allows, and the decision that follows for each effect."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase, translate
from pathlib import Path
from posixpath import dirname, join
from typing import Literal

from dreamenv.agents.preflight.verdict import Decision, Finding
from dreamenv.core.errors import InputError
from dreamenv.core.secret_names import SECRET_NAME

POLICY_FILE = ".dreamenv-policy.yaml"
# Whatever decides how the guard, the agent, git or the next shell behaves.
PROTECTED = (
    ".dreamenv-policy.y*ml .claude .claude.json .mcp.json .git .gitconfig ~/.config .bashrc .bash_profile .bash_login"
    " .bash_aliases .profile .zshrc .zshenv .zprofile .envrc"
)
SECRETS = (
    ".env .env.* *.pem *.key *.p12 *.pfx id_rsa id_dsa id_ecdsa id_ed25519 .ssh .aws .gnupg .kube .netrc .npmrc .pypirc"
    " .pgpass .git-credentials .credentials.json ~/.docker ~/.config/gh ~/.config/gcloud /etc/shadow"
)
SYSTEM_FOLDERS = ("/bin", "/usr/bin")
_SECRET_PLACE = re.compile(r"/(?:huggingface/token|(?:\.azure|run/secrets)/.*)$", re.IGNORECASE)
_PUBLIC = re.compile(r"/(?:\.env[\w.-]*\.(?:example|sample|template)|id_[\w-]+\.pub|cacert\.pem)$")
_CREDENTIAL = re.compile(r"key|token|secret|passw|credential|_(?:pass|pat|dsn|auth)$", re.IGNORECASE)
# Claude Code does its work in these. A path inside one is judged as if it lay beside .claude.
_AGENTS_OWN = re.compile(r"/\.claude/(?:worktrees/[^/]+|plans|projects/[^/]+/memory)(?=/|$)")


@dataclass(frozen=True)
class Policy:
    """The lists add to the built-in ones."""

    protected: Sequence[str] = ()
    """Never changed."""
    secrets: Sequence[str] = ()
    """Never changed or read."""
    writable: Sequence[str] = ()
    """Besides the workspace and the temporary folder."""
    deletions: Literal["ask", "deny"] = "ask"
    network: Literal["ask", "deny"] = "ask"
    trusted_commands: Sequence[str] = ()
    trusted_tools: Sequence[str] = ()


def find_workspace(folder: Path, marks: Sequence[str] = (POLICY_FILE, ".git")) -> Path:
    """The nearest folder with a policy, or else with a repository, or else `folder` itself."""
    return next((place for name in marks for place in (folder, *folder.parents) if _has(place, name)), folder)


def _has(folder: Path, name: str) -> bool:
    misnamed = folder / name.replace(".yaml", ".yml")
    if name == POLICY_FILE and os.path.lexists(misnamed):
        raise InputError(f"{misnamed}: would not be obeyed. Name it {POLICY_FILE}.")
    return os.path.lexists(folder / name)


class Rules:
    """A policy, applied to one workspace."""

    def __init__(self, policy: Policy | str | Path | None, workspace: Path, environment: Mapping[str, str]) -> None:
        if not workspace.is_dir():
            raise InputError(f"{workspace}: is not a folder.")
        self.workspace, self.environment = str(workspace.resolve()), environment
        self.home = environment.get("HOME") or str(Path.home())
        # The guard's own code is protected too, unless the workspace lies inside it.
        code = [Path(sys.prefix).resolve(), Path(__file__).resolve().parents[2]]
        own = [str(path) for path in code if not Path(self.workspace).is_relative_to(path)]
        if policy is None and _has(workspace, POLICY_FILE):
            policy = workspace / POLICY_FILE
        if isinstance(policy, str | Path):
            from dreamenv.agents.preflight.policy_file import read_policy  # pydantic is slow to import

            own.append(str(Path(policy).absolute()))
            policy = read_policy(Path(policy))
        self.policy = policy or Policy()
        own += filter(None, [environment.get("CLAUDE_CONFIG_DIR")])
        self._own_protected = self._matcher(self.policy.protected)
        self._protected = self._matcher([*PROTECTED.split(), *self.policy.protected], own)
        self._own_secret = self._matcher(self.policy.secrets)
        self._secret = self._matcher([*SECRETS.split(), *self.policy.secrets])
        writable = [pattern if pattern.startswith(("/", "~")) else f"./{pattern}" for pattern in self.policy.writable]
        self.temporary = environment.get("TMPDIR") or "/tmp"
        self._writable = self._matcher(writable, [self.workspace, self.temporary], ignore_case=False)
        self.search_path = environment.get("PATH", os.defpath).split(":")
        self._program_folders = {os.path.realpath(folder) for folder in self.search_path if folder.startswith("/")}

    def is_secret(self, path: str) -> bool:
        """Surely, or likely."""
        is_likely = SECRET_NAME.fullmatch(path.rpartition("/")[2]) or _SECRET_PLACE.search(path)
        return self._is_sure_secret(path) or bool(is_likely and not _PUBLIC.search(path))

    def is_protected(self, path: str) -> bool:
        listed = self._own_protected.search(path) or self._protected.search(_AGENTS_OWN.sub("", path))
        return bool(listed) or self._is_sure_secret(path) or dirname(path) in self._program_folders

    def is_installed(self, program: str) -> bool:
        """Whether it lies where no cleared command could have put it."""
        return dirname(program) in SYSTEM_FOLDERS or not self._writable.search(program)

    def is_credential(self, variable: str) -> bool:
        """The agent's shell may have variables that this process lacks, but a lower-case `key` is seldom one."""
        value = self.environment.get(variable, "")
        is_named = _CREDENTIAL.search(variable) and (variable.isupper() or value)
        return bool(is_named or re.search(r"://[^/@\s]*:[^/@\s]+@", value))

    def trusts_command(self, words: Sequence[str]) -> bool:
        return any(words[: len(start)] == start for start in map(str.split, self.policy.trusted_commands) if start)

    def trusts_tool(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.policy.trusted_tools)

    def judge(self, finding: Finding, typed: str = "") -> Finding:
        """`typed` is the path before its links were resolved."""
        decision: Decision = "clear"
        kind, why = finding.kind, finding.detail
        if kind == "secret":
            is_likely = self.is_secret(finding.path) and not self._is_sure_secret(finding.path)
            decision = "ask" if why or is_likely else "deny"
            why = why or ("it may hold credentials" if is_likely else "it is a secret")
        elif kind in ("network", "unclear"):
            decision = self.policy.network if kind == "network" else "ask"
        elif kind == "trusted":
            pass
        elif any(map(self.is_protected, filter(None, (finding.path, typed)))):
            decision, why = "deny", "it is protected"
        elif kind in ("delete", "overwrite"):
            decision, why = self.policy.deletions if kind == "delete" else "ask", why or "data may be lost"
        elif kind != "create" and self.is_secret(finding.path):  # under another name it could be read
            decision, why = "ask", "it may hold credentials"
        elif not self._writable.search(finding.path) or (kind == "move" and finding.path == self.workspace):
            decision, why = "ask", "it is outside the workspace"
        return replace(finding, decision=decision, detail=why)

    def _is_sure_secret(self, path: str) -> bool:
        matcher = self._own_secret if _PUBLIC.search(path) else self._secret
        return any(map(matcher.search, {path, _AGENTS_OWN.sub("", path)}))

    def _matcher(self, patterns: Sequence[str], paths: Sequence[str] = (), ignore_case: bool = True) -> re.Pattern[str]:
        """Finds what the patterns and paths name, where they lead if they are links, and all below."""
        places = {place for path in paths for place in (path, os.path.realpath(path))}
        anchored, names = [re.escape(place.rstrip("/")) for place in places], ["(?!)"]
        for pattern in patterns:
            pattern = re.sub(r"(?<=.)/+(?:\*\*?)?$", "", re.sub(r"^~(?=/|$)", lambda _: self.home, pattern))
            pattern = pattern.removeprefix("**/") if pattern.count("/") == 1 else pattern
            full = os.path.normpath(join(self.workspace, pattern))
            wild = re.search(r"[^/]*[*?\[].*", pattern)
            fixed = join(self.workspace, pattern[: wild.start()]) if wild else full
            rest = f"/{_translate(wild[0].replace('**/', '*'))}" if wild else ""
            if "/" not in pattern:
                names.append(_translate(pattern))
            if "/" in pattern or not wild:
                places = {os.path.normpath(fixed), os.path.realpath(fixed)}
                anchored += [re.escape(place.rstrip("/")) + rest for place in places]
        # A name counts only below the workspace, which may itself lie in a folder such as .claude.
        start = rf"(?>{re.escape(self.workspace)}(?=/|\Z)|)"
        form = rf"^(?:{'|'.join(anchored) or '(?!)'}|{start}(?:/[^/]*+)*?/(?:{'|'.join(names)}))(?:/|\Z)"
        return re.compile(form, re.DOTALL | (re.IGNORECASE if ignore_case else 0))


def _translate(pattern: str) -> str:
    return translate(pattern)[:-2]  # without its closing anchor
