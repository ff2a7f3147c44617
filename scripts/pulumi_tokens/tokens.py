"""Which Terraform type each token stands for, in each Pulumi major."""

from collections import defaultdict

from .catalogue import Json


def make_token(package: str, module: str, name: str) -> str:
    return f"{package}:{module.lower()}/{name[0].lower()}{name[1:]}:{name}"


class Tokens:
    def __init__(self) -> None:
        # Keyed by major and lower-case token, since tokens are compared without regard to case.
        self._current: dict[tuple[int, str], str] = {}
        self._past: dict[tuple[int, str], str] = {}
        self._spellings: dict[tuple[str, str], set[str]] = defaultdict(set)

    def add(self, major: int, token: str, resource_type: str, *, past: bool = False) -> None:
        """A later call for the same major and token replaces an earlier one."""
        (self._past if past else self._current)[major, token.lower()] = resource_type
        self._spellings[resource_type, token.lower()].add(token)

    def has(self, major: int, token: str) -> bool:
        return (major, token.lower()) in self._current or (major, token.lower()) in self._past

    def of_type(self, major: int, resource_type: str) -> list[str]:
        """The type's current tokens in one major."""
        return sorted(
            token
            for (at, key), owner in self._current.items()
            if (at, owner) == (major, resource_type)
            for token in self._spellings[owner, key]
        )

    def by_type(self) -> dict[str, Json]:
        """Each type's `tokens`, with `majors` for those that another type has had too."""
        owners: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for (major, key), resource_type in sorted((self._past | self._current).items()):
            owners[key][resource_type].append(major)

        entries: dict[str, Json] = defaultdict(lambda: {"tokens": []})
        for key, majors_by_type in owners.items():
            for resource_type, majors in majors_by_type.items():
                entry, spellings = entries[resource_type], self._spellings[resource_type, key]
                entry["tokens"] = sorted([*entry["tokens"], *spellings])
                if len(majors_by_type) > 1:
                    entry.setdefault("majors", {}).update(dict.fromkeys(spellings, majors))
        return dict(entries)
