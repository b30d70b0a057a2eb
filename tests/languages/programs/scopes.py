"""Leaves events and stages in each way."""
import spur


@spur.stage("Stage")
@spur.event("thrown")
def throw() -> None:
    raise KeyError


@spur.event("größe")
def factorial(number: int) -> int:
    return number * factorial(number - 1) if number > 1 else 1


try:
    throw()
except KeyError:
    print(factorial(2), factorial.__name__)
