# One image for the operator and the sidecar.
ARG BASE_IMAGE=docker.io/library/python:3.15-slim

FROM ${BASE_IMAGE} AS dependencies
COPY requirements/image.txt /opt/requirements.txt
# The official images ship the standard library without bytecode, and a read-only pod would compile it at every start.
RUN python -m venv --without-pip /opt/sweepjob \
 && python -m pip --python /opt/sweepjob install --quiet --no-cache-dir --no-deps --no-compile --only-binary :all: \
      --requirement /opt/requirements.txt \
 && find /opt/sweepjob/lib/*/site-packages/numpy /opt/sweepjob/lib/*/site-packages/scipy -name tests -prune -exec rm -r {} + \
 && python -m compileall -q -j 0 -x '/tests?/' /opt/sweepjob/lib "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"

FROM ${BASE_IMAGE} AS package
COPY requirements/build.txt /opt/requirements.txt
RUN python -m venv /opt/sweepjob \
 && /opt/sweepjob/bin/pip install --quiet --no-cache-dir --no-deps --requirement /opt/requirements.txt
COPY pyproject.toml README.md /source/
COPY operator /source/operator
RUN /opt/sweepjob/bin/pip install --quiet --no-deps --no-build-isolation --no-warn-script-location --root /package /source

FROM dependencies AS tools
RUN apt-get update -qq && apt-get install -qq --no-install-recommends musl-tools patchelf >/dev/null

# These two run inside the users' images, so one is linked statically and the other brings its libraries.
FROM tools AS starter
COPY starter/starter.c /source/
RUN musl-gcc -std=c2x -Os -Wall -Wextra -Werror -static -s -o /sweepjob-start /source/starter.c

FROM tools AS runtime
COPY starter/bundle_python.py /source/
COPY operator/sweepjob /source/sweepjob
RUN /opt/sweepjob/bin/python /source/bundle_python.py /source/sweepjob /runtime

FROM dependencies
COPY --from=runtime /runtime /opt/sweepjob/runtime
COPY --from=starter /sweepjob-start /opt/sweepjob/bin/
COPY --from=package /package/opt/sweepjob /opt/sweepjob
ENV PATH=/opt/sweepjob/bin:$PATH PYTHONUNBUFFERED=1
USER 65532:65532
CMD ["python", "-m", "sweepjob.kube"]
