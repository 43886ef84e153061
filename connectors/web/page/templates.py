"""The HTML templates of the status page, the report and the overview."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template

from connectors.web.page.words import counted, listed, moment, times
from monitor.alerts.wording import percent


@cache
def template(name: str) -> Template:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader("connectors.web", folder) for folder in ("page", "overview")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=percent, moment=moment, count="{:,}".format, counted=counted, listed=listed, times=times
    )
    return environment.get_template(name)
