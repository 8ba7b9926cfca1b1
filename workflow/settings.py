"""The workflow's config: the settings, the data sets they apply to, and the paper's options."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ghost.errors import GhostError
from ghost.formats.builtin import BUILTIN_NAMES
from ghost.settings import Location, Request, Settings, Strict, validated

HERE = "."
RESERVED_NAMES = ("bench", "paper", "hungarian", "reference")


class DataSet(Settings):
    source: Location


class Detection(Strict):
    source: str
    truth_column: str
    label_columns: list[str] = Field(min_length=1)
    features: str | None = None


def _entry(value: Any) -> Any:
    return value if isinstance(value, Mapping) else {"source": value}


Entry = Annotated[DataSet, BeforeValidator(_entry, json_schema_input_type=DataSet | str)]


class Config(Settings):
    datasets: dict[str, Entry] | None = Field(None, description="Your own data, by name.")
    paper_datasets: list[Literal["mnist", "fashion", "svhn", "cifar10"]] = Field(
        ["mnist", "fashion"], min_length=1, description="The sets to compare with the paper."
    )
    poc_image: int = Field(0, ge=0, description="The MNIST image that gets a wrong label.")
    poc_label: str = Field("0", description="The label that it gets.")
    detection: Detection | None = Field(None, description="A table of yours to benchmark on.")
    bench_data: str | None = Field(None, description="The folder of the benchmarks' data sets.")
    audit_here: str | None = Field(
        None, description="Set by `ghost audit`: one source, with results in the working directory."
    )

    def audits(self) -> dict[str, Request]:
        entries = {name: DataSet(source=name) for name in BUILTIN_NAMES}
        entries |= self.datasets or {}
        for name in entries:
            if name in RESERVED_NAMES or not re.fullmatch(r"\w[\w. -]*", name):
                raise GhostError(
                    f"a data set cannot be named {name!r}: use letters, digits, spaces, '.', '_' "
                    f"and '-', and none of {', '.join(RESERVED_NAMES)}"
                )
        if self.audit_here is not None:
            entries = {HERE: DataSet(source=self.audit_here)}
        shared = self.model_dump(include=set(Settings.model_fields))
        return {
            name: Request(**shared | entry.model_dump(exclude_unset=True))
            for name, entry in entries.items()
        }


def read_config(values: Mapping[str, Any]) -> Config:
    return validated(Config, values)


if __name__ == "__main__":
    import yaml

    print("# Made from the settings model by `make schema`, for editors.")
    print(
        yaml.safe_dump(Config.model_json_schema(), sort_keys=False, default_flow_style=None), end=""
    )
