"""How many labels to put in one record of the model log."""

_MOST_ITEMS = 50_000
_AIMED_SHARE = 0.8


class PieceSize:
    """Follows the sizes of the records that were made, so that few have to be made twice."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.items = _MOST_ITEMS

    def fits(self, items: int, size: int) -> bool:
        aimed = max(1, min(int(items * _AIMED_SHARE * self.max_bytes / size), _MOST_ITEMS))
        if size > self.max_bytes:
            self.items = min(aimed, max(1, items * 2 // 3))  # words repeat, so bytes fall slower than labels
        elif items >= self.items:
            self.items = max(aimed, items + (size < self.max_bytes / 2))
        return size <= self.max_bytes
