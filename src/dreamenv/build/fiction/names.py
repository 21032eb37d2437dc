"""Invented names. Each world has sounds of its own, so its names seem to come from one language."""

import re
from collections.abc import Sequence
from random import Random

_ONSETS = "b br c cl d dr f fr g gl h j k l m n p pr qu r s sk st t th tr v w y z sh ch"
_VOWELS = "a e i o u a e o ai ea ou ei"
_MIDDLES = "l ll m n nd r rr rn rv s sk st th v z ld lm mb nt d b lv rd nn ss"
_ENDINGS = (
    "a o en el is or an eth ow ick und ara ino et ash ium ey ard ova ek ith une os ay ent ir ock ane essa olm ui ax"
)
_UNWELCOME = re.compile(
    "shit|cunt|cock|dick|puss|piss|tit|anus|nazi|cum|turd|tard|penis|semen|vulv|dild|homo|pedo|mbo|trann"
)


class Names:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._sounds = [
            random.sample(sounds.split(), count)
            for sounds, count in ((_ONSETS, 16), (_VOWELS, 6), (_MIDDLES, 12), (_ENDINGS, 12))
        ]
        self._used: set[str] = set()
        self._given = [self.word() for _ in range(60)]

    def word(self) -> str:
        """One that this world has not had before."""
        while True:
            if self._claim(word := "".join(map(self._random.choice, self._sounds))):
                return word.capitalize()

    def name(self, patterns: Sequence[str], word: str) -> str:
        """With no patterns, a person's."""
        if patterns:
            return self._random.choice(patterns).format(word)
        return f"{self._random.choice(self._given)} {word}"

    def alike(self, word: str) -> str:
        """A new word that is easily taken for `word`."""
        for vowel in self._random.sample("aeiou", 5):
            if self._claim(twin := re.sub(r"(?<=.)(?<![Qq])[aeiou]+", vowel, word, count=1).lower()):
                return twin.capitalize()
        return self.word()

    def _claim(self, word: str) -> bool:
        is_free = len(word) > 4 and word not in self._used and not _UNWELCOME.search(word)
        self._used.add(word)
        return is_free
