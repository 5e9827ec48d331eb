FROM python:3.13-slim

WORKDIR /holdover
COPY pyproject.toml README.md ./
COPY src src
COPY examples examples
RUN pip install --no-cache-dir ".[demo,store]"

COPY deploy/demo/traffic.py deploy/demo/handover.py ./
ENV PYTHONPATH=/holdover/examples PYTHONUNBUFFERED=1
USER nobody
CMD ["opentelemetry-instrument", "python", "traffic.py"]
