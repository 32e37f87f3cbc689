"""Cleans a Fortran build, whose objects share one file of dynamic dependencies."""
import subprocess
import time

SIZE = 800
with open("build.ninja", "x") as manifest, open("modules.dd", "x") as modules:
    manifest.write("rule compile\n  command = true\n")
    modules.write("ninja_dyndep_version = 1\n")
    for i in range(SIZE):
        manifest.write(f"build part{i}.o: compile part{i}.f90 || modules.dd\n")
        manifest.write("  dyndep = modules.dd\n")
        modules.write(f"build part{i}.o: dyndep | common.mod\n")


def work():
    subprocess.run(["ninja", "-t", "clean"], check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    print("ready", flush=True)
    stop = time.monotonic() + 60
    while time.monotonic() < stop:
        work()
