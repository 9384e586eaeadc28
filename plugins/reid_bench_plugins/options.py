"""Ranges for options, checked before any part is built."""

from typing import Annotated

from pydantic import Field

Probability = Annotated[float, Field(ge=0, le=1)]
Stages = Annotated[int, Field(ge=0, le=5)]
