"""The `toy` section."""

from typing import ClassVar

from pydantic import Field

from ..base.settings.fields import HelmValues
from ..base.system.section import SecretKey, SystemSettings
from ..versions import TOY_CHART

TOKEN = "toyToken"


class ToySettings(SystemSettings):
    """A system with a chart, an image and a secret."""

    days: int = Field(7, ge=1)
    """How long its data is kept."""
    values: HelmValues = Field(default_factory=dict)
    """Helm values, merged last."""

    home_namespace = "toy"
    chart_name: ClassVar[str] = TOY_CHART.name
    secret_keys = (SecretKey(TOKEN),)
