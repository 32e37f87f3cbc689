"""Gives each sensor of a plant a log of its own."""
import logging

sensors = [f"sensor{number}" for number in range(6000)]
logs = []
for name in sensors:
    log = logging.getLogger(f"plant.{name}")
    log.setLevel(logging.INFO)
    logs.append(log)
print(sum(log.isEnabledFor(logging.INFO) for log in logs), "sensors log their readings")
