"""The value of an enumeration or of a bit map."""


# The extension makes these where no Python code may run, so the class has no __new__ or __init__.
class Labelled(int):
    """An integer, and the labels that match it."""

    __module__ = "runnel"
    labels: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<{'|'.join(self.labels)}: {int(self)}>" if self.labels else str(self)

    def __str__(self) -> str:
        return str(int(self))
