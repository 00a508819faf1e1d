FROM python:3.13-slim
RUN pip install --no-cache-dir temporalio==1.38.0
COPY worker.py /
USER 65534
CMD ["python", "/worker.py"]
