"""Tables of points."""

from bench.served import expect
from bench.wide.trial import Trial, case, require


def points(trial: Trial) -> str:
    """Made-up results that grow with the load."""
    lines = [
        "load,level,input_tokens,output_tokens,length_spread,requests_per_slot,ttft_mean_ms,tpot_mean_ms"
    ]
    for row in range(trial.size):
        level, prompt = 2 ** (row % 7), 256 * (1 + row % 5)
        ttft, tpot = 20 + prompt * (0.03 + level / 500), 7 + level * prompt / 5000
        lines.append(f"concurrency,{level},{prompt},128,0.1,10,{ttft:.2f},{tpot:.2f}")
    return trial.write("points.csv", lines)


@case("fit-points", "a point", 8)
def fit(trial: Trial) -> None:
    printed = trial.time("sim", "fit", points(trial), "--out", trial.folder / "profile.yaml")
    require(b"Accuracy" in printed, "the fit's account")


@case("predict-points", "a point", 40)
def predict(trial: Trial) -> None:
    printed = trial.time("predict", "--profile", "llama-3.1-8b-h100", "--points", points(trial))
    expect("rows", len(printed.splitlines()) - 1, trial.size)
