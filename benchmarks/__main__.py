"""Print each speed target with its measured ratio, then the timings by size, then the accuracy table."""

import argparse
import importlib
import multiprocessing

from benchmarks.harness import UnavailableError

HOMES = {
    **dict.fromkeys(["fit", "other_rules", "cross_validation", "discover", "lasso", "start_up"], "pairs"),
    **dict.fromkeys(
        ["bootstraps", "panels", "sweep", "sweep_with_exclusions", "timed_sweep", "boosting", "signature"], "baselines"
    ),
    **dict.fromkeys(["read", "sweep_files"], "reading"),
    **dict.fromkeys(["many_pairs", "many_levels", "many_panels", "survival", "blanks"], "settings"),
    "against_first_release": "release",
    **dict.fromkeys(["scaling", "scaling_of_commands"], "scaling"),
    "accuracy": "accuracy",
}


def run(name: str) -> None:
    try:
        getattr(importlib.import_module(f"benchmarks.{HOMES[name]}"), name)()
    except UnavailableError as reason:
        print(f"| {name} | | | | | | not run: {reason} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of: {', '.join(HOMES)}")
    names = parser.parse_args().names or list(HOMES)
    if unknown := set(names) - set(HOMES):
        parser.error(f"there is no benchmark {min(unknown)!r}")
    print("| Job | pairmark | Reference | Ratio | Target | Peak memory | |\n" + "| --- " * 7 + "|", flush=True)
    for name in names:
        # A process each, so that one benchmark's memory does not count against the next.
        process = multiprocessing.get_context("fork").Process(target=run, args=(name,))
        process.start()
        process.join()
