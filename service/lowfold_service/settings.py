"""Every setting of the service. Each is also the environment variable LOWFOLD_<NAME>."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from lowfold.limits import GIB, Limits


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Keys = Annotated[list[SecretStr], NoDecode, BeforeValidator(_split_commas)]


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="LOWFOLD_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: str = Field("lowfold-data", description="A folder, or s3://bucket/prefix.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The least level logged."
    )

    # HTTP
    host: str = Field("127.0.0.1", description="The address to listen on. Only loopback without a key.")
    port: int = Field(8000, ge=0, le=65535, description="The port to listen on.")
    workers: PositiveInt = Field(1, description="API processes.")
    api_key: Keys = Field([], description="Full keys, separated by commas.")
    predict_key: Keys = Field([], description="Predict-only keys, separated by commas.")
    root_path: str = Field("", description="The prefix that a gateway strips, such as /lowfold.")
    trusted_proxies: str = Field(
        "127.0.0.1", description="Addresses whose X-Forwarded-* headers are believed."
    )
    max_wait_seconds: PositiveFloat = Field(50, description="The longest that ?wait holds a request.")
    keep_alive_seconds: PositiveFloat = Field(15, description="The longest silence in an event stream.")
    max_command_bytes: PositiveInt = Field(
        65_536, description="A body that holds no data, such as an alias's."
    )
    cache_bytes: PositiveInt = Field(GIB, description="Memory for loaded models, in each API process.")

    # Jobs and storage
    redis_url: SecretStr | None = Field(None, description="Queue jobs here. Without it the API runs them.")
    redis_password: SecretStr | None = Field(None, description="Redis's password, if the URL has none.")
    max_open_jobs: PositiveInt = Field(1000, description="Queued and running jobs. One more gets a 429.")
    job_timeout_seconds: PositiveFloat = Field(6 * 3600, description="The longest that one attempt runs.")
    job_attempts: PositiveInt = Field(3, description="Attempts before a job whose process dies is failed.")
    job_threads: PositiveInt | None = Field(None, description="Threads of a fit. Unset: all allowed cores.")
    heartbeat_seconds: PositiveFloat = Field(1, description="How often running jobs beat and are checked.")
    lost_after_seconds: PositiveFloat = Field(12, description="A job that is silent this long runs again.")
    worker_health_file: Path | None = Field(
        None, description="A worker touches this file at each heartbeat that reaches Redis."
    )
    job_retention_seconds: PositiveFloat = Field(
        30 * 86400, description="How long an ended job's record and Idempotency-Key are kept."
    )
    delete_grace_seconds: PositiveFloat = Field(
        60, description="How long the bytes of a deleted model or data set are kept."
    )
    temporary_seconds: PositiveFloat = Field(
        86400, description="The age at which files left by killed processes are removed."
    )

    @field_validator("redis_url")
    @classmethod
    def _names_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must start with redis://, rediss:// or unix://")
        return url

    @model_validator(mode="after")
    def _beats_in_time(self) -> Self:
        if self.lost_after_seconds < 3 * self.heartbeat_seconds:
            raise ValueError("lost_after_seconds must be at least three times heartbeat_seconds")
        return self
