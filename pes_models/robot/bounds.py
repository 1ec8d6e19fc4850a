"""The valid range of a number that a person types, with hints for a mistaken unit."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import degrees
from typing import Any

from pydantic import BaseModel, GetCoreSchemaHandler, ValidationError
from pydantic_core import CoreSchema, InitErrorDetails, PydanticCustomError, core_schema

Number = float | tuple[float, ...]
Location = tuple[str | int, ...]

# For each unit, those that get typed in its place, and how many of them make one.
_MISTAKEN_UNITS: dict[str, dict[str, float]] = {
    "m": {"millimetres": 1000, "centimetres": 100},
    "m/s": {"mm/s": 1000, "cm/s": 100},
    "m/s^2": {"mm/s^2": 1000, "cm/s^2": 100},
    "rad": {"degrees": degrees(1)},
    "rad/s": {"degrees a second": degrees(1)},
    "rad/s^2": {"degrees/s^2": degrees(1)},
    "s": {"milliseconds": 1000},
    "us": {"milliseconds": 1e-3, "seconds": 1e-6},
    "N": {"grams": 1000 / 9.81},
    "Nm": {"Nmm": 1000, "Ncm": 100},
    "K": {"thousands of kelvin": 1e-3},
    "of full scale": {"percent": 100},
}


@dataclass(frozen=True)
class Bounds:
    """Pydantic metadata for a number or a vector: `Annotated[float, Bounds(0, 2, "m/s")]`.

    Attributes:
        simulated: A higher ceiling for a simulated rig.
        loopback: A higher ceiling for a watchdog among stand-ins, which share their cores.

    A field alone cannot tell which rig it is in, so it takes the highest. The rig does the rest.
    """

    low: float
    high: float
    unit: str = ""
    simulated: float | None = None
    loopback: float | None = None

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g} {self.unit}".strip()

    def problem(self, value: Number, simulated: bool = True, loopback: bool = True) -> str | None:
        """Why the value is refused, with what it may have meant."""
        eased = (simulated and self.simulated) or ((simulated or loopback) and self.loopback)
        numbers = value if isinstance(value, tuple) else (value,)
        if all(self.low <= number <= (eased or self.high) for number in numbers):
            return None
        mistaken = _MISTAKEN_UNITS.get(self.unit, {})
        meanings = {name: tuple(one / per for one in numbers) for name, per in mistaken.items()}
        if self.unit == "Hz" and 0 < numbers[0] < 1:
            meanings = {"seconds": (1 / numbers[0],)}
        remedies = [
            f"If that is in {name}, write {_written(meant, 4)}"
            for name, meant in meanings.items()
            if all(self.low <= number <= self.high for number in meant)
        ]
        ceiling = self.simulated or self.loopback
        aside = f" (up to {ceiling:g} in simulation)" if ceiling else ""
        return ". ".join([f"{_written(numbers)} is outside its range, {self}{aside}", *remedies])

    def __get_pydantic_core_schema__(self, kind: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_wrap_validator_function(self._validate, handler(kind))

    def _validate(self, typed: Any, parse: core_schema.ValidatorFunctionWrapHandler) -> Any:
        try:
            value = parse(typed)
        except ValidationError as error:
            # A wrong length, or a fraction for a whole number, is clear enough as it is.
            if error.errors()[0]["type"] not in ("float_parsing", "float_type", "finite_number"):
                raise
            found = "" if isinstance(typed, str) else f" (found {typed or 'nothing'})"
            raise ValueError(
                f"it takes plain numbers from {self}, with a decimal point and no unit{found}"
            ) from None
        if value is not None and (problem := self.problem(value)):
            raise refusal({(): problem})
        return value


def bounded_values(
    model: BaseModel, at: Location = ()
) -> Iterator[tuple[Location, Bounds, Number]]:
    """Each value that has bounds, in a model and its sections."""
    for name, field in type(model).model_fields.items():
        if isinstance(value := getattr(model, name), BaseModel):
            yield from bounded_values(value, (*at, name))
        elif value is not None:
            yield from (((*at, name), b, value) for b in field.metadata if isinstance(b, Bounds))


def refusal(problems: dict[Location, str]) -> ValidationError:
    """An error for a validator to raise, which reports each problem at its own key."""
    details = [
        InitErrorDetails(type=PydanticCustomError("bounds", problem), loc=at, input=None)
        for at, problem in problems.items()
    ]
    return ValidationError.from_exception_data("Bounds", details)


def _written(numbers: tuple[float, ...], digits: int = 10) -> str:
    text = ", ".join(f"{number:.{digits}g}" for number in numbers)
    return text if len(numbers) == 1 else f"[{text}]"
