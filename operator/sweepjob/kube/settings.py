"""The operator's configuration, which the chart passes in `SWEEPJOB_*` variables."""

from typing import Literal

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from sweepjob.api.base import Json
from sweepjob.kube.pod.sidecar import SidecarSettings


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SWEEPJOB_", frozen=True)

    namespace: str
    service_account: str
    pod_name: str
    lease_name: str
    watch_namespaces: list[str] = Field(default_factory=list)
    """Empty for all."""

    sidecar_image: str
    sidecar_pull_policy: str = "IfNotPresent"
    sidecar_pull_secrets: list[str] = Field(default_factory=list)
    sidecar_resources: dict[str, Json] = Field(default_factory=dict)
    reports_url: str
    reporter_role: str | None = None
    """The ClusterRole that lets a pod annotate itself. Unset if the annotation channel is disabled."""

    own_claims: bool = True
    """Whether a sweep may make a claim for its trials' files."""
    storage_class: str = ""
    vault_resources: dict[str, Json] = Field(default_factory=dict)

    logs_mib_per_sweep: float = 32
    logs_mib_in_all: float = 512
    """What trials' logs may take in the API server. With 0, none are kept."""

    bind_address: str | None = None
    reports_port: int = 8080
    admin_port: int = 8081
    log_format: Literal["json", "text"] = "json"
    log_level: str = "INFO"

    @property
    def sidecar(self) -> SidecarSettings:
        image = self.sidecar_image, self.sidecar_pull_policy
        return SidecarSettings(*image, self.sidecar_resources, self.reports_url, self.own_claims)
