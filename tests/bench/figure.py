from dataclasses import dataclass


@dataclass
class Figure:
    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    note: str = ""

    @property
    def is_missed(self):
        return self.at_most is not None and self.value > self.at_most

    def __str__(self):
        target = "" if self.at_most is None else f"at most {self.at_most:g}: {'MISSED' if self.is_missed else 'met'}"
        return f"  {self.name:<46}{self.value:>8.2f} {self.unit:<6}{target:<21}{self.note}".rstrip()
