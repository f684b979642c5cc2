# From the repository's root: docker build -f deploy/Dockerfile -t tutti .
FROM python:3.11-slim-bookworm

# KubeRay's probes call wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends espeak-ng wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 tutti \
    && install -d -o tutti /runs

COPY . /tmp/tutti
RUN pip install --no-cache-dir --constraint /tmp/tutti/constraints.txt '/tmp/tutti[cluster]'

# Ray lowers its workers' priority unless told not to, and they must keep time.
ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USE_UVLOOP=0 RAY_worker_niceness=0

USER 1000
WORKDIR /home/tutti
# Without this file, Ray's head asks cloud metadata services where it is.
RUN echo 'max_workers: 0' > ray_bootstrap_config.yaml && tutti init memo
CMD ["tutti", "--help"]
