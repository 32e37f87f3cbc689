"""What the git drivers share."""
import os
import subprocess


def git(*words, feed=None):
    return subprocess.run(["git", *words], input=feed, text=True, check=True,
                          capture_output=True).stdout.strip()


def create():
    """Makes the current folder, which must be empty, a repository, and gives its one commit."""
    assert not os.listdir(), "run this in an empty folder"
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        del os.environ[name]
    os.environ.update(GIT_CONFIG_GLOBAL="/dev/null", GIT_CONFIG_NOSYSTEM="1")
    git("init", "-b", "main")
    git("config", "user.name", "Tester")
    git("config", "user.email", "tester@example.invalid")
    git("commit", "--allow-empty", "-m", "Start")
    return git("rev-parse", "HEAD")


def add_refs(commit, prefix, count):
    with open(".git/packed-refs", "w") as refs:
        refs.writelines(f"{commit} {prefix}{i:06}\n" for i in range(count))
