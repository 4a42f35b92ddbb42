# One image for the operator and the sidecar. Python 3.13's stricter TLS checks refuse some EKS clusters' certificates.
ARG BASE_IMAGE=docker.io/library/python:3.12-slim

FROM ${BASE_IMAGE} AS dependencies
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
COPY requirements/image.txt requirements/build.txt /requirements/
RUN python -m venv /opt/build \
 && /opt/build/bin/pip install --no-deps --requirement /requirements/build.txt \
 && python -m venv --without-pip /opt/sweepjob \
 && /opt/build/bin/pip --python /opt/sweepjob install --no-deps --no-compile --only-binary :all: --requirement /requirements/image.txt \
 && find /opt/sweepjob -type d -name tests \( -path '*/numpy/*' -o -path '*/scipy/*' \) -prune -exec rm -r {} + \
 && python -m compileall -q -j 0 /opt/sweepjob/lib

FROM dependencies AS package
COPY pyproject.toml README.md /source/
COPY operator /source/operator
RUN cd /source \
 && /opt/build/bin/hatchling build --target wheel \
 && /opt/build/bin/pip --python /opt/sweepjob install --no-deps --no-warn-script-location --root /package dist/*.whl

FROM ${BASE_IMAGE}
# The official images ship no bytecode and the root file system is read-only, so every start would compile it anew.
RUN python -c "import compileall, re, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2, workers=0, rx=re.compile('/tests?/'))"
COPY --from=dependencies /opt/sweepjob /opt/sweepjob
COPY --from=package /package/opt/sweepjob /opt/sweepjob
ENV PATH=/opt/sweepjob/bin:$PATH PYTHONUNBUFFERED=1
USER 65532:65532
CMD ["python", "-m", "sweepjob.kube"]
