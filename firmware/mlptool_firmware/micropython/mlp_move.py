# Moving numbers between arrays, since a slice would allocate. Both go from the front, so an array may slide in place.
def clamp(source, start: int, destination, at: int, count: int, lower: int, upper: int):
    # For any sequences of whole numbers.
    for i in range(count):
        value = int(source[start + i])
        destination[at + i] = lower if value < lower else upper if value > upper else value


def _copy_words(source: ptr16, start: int, destination: ptr16, at: int, count: int):
    for i in range(count):
        destination[at + i] = source[start + i]


def copy(source, start, destination, at, count):
    # For two arrays of the same type.
    if type(destination) is bytearray:
        clamp(source, start, destination, at, count, 0, 255)
    else:
        _copy_words(source, start, destination, at, count)
