"""The routes behind each screen. They call operations and services, and decide nothing."""

from typing import Annotated

from fastapi import Body

Text = Annotated[str, Body()]
"""As a route's parameter, it is a text in the request's JSON object."""
