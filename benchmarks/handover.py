"""What a description costs, and how many customers keep their number in a refit."""

import numpy as np
import pandas as pd
from common import DATA, duration, header, mixture, race, row, run
from sklearn import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from skcluster import KernelKMeans, LloydKMeans
from skcluster.inspection import align_clusters, describe_clusters

N_ROWS = 1_000_000


def describe():
    X = mixture(N_ROWS, 10, 8)
    table = pd.DataFrame(X).add_prefix("x")
    table["shop"] = np.take(["app", "web", "store"], np.arange(N_ROWS) % 3)
    prepare = make_column_transformer(
        (OneHotEncoder(), ["shop"]), remainder=StandardScaler()
    )
    cases = {
        "Array, k = 8": (LloydKMeans(8, random_state=0), X),
        "Array, k = 200": (LloydKMeans(200, random_state=0), X),
        "Frame with a category, in a Pipeline, k = 8": (
            make_pipeline(prepare, LloydKMeans(8, random_state=0)),
            table,
        ),
        "Array, low-rank RBF, k = 8": (
            KernelKMeans(8, algorithm="lowrank", n_landmarks=128, random_state=0),
            X,
        ),
    }
    header("A million rows of 10 numbers", "Case", "`predict`", "Description", "Ratio")
    for name, (model, rows) in cases.items():
        model.fit(rows[:20_000])
        calls = {
            "predict": lambda model=model, rows=rows: model.predict(rows),
            "describe": lambda model=model, rows=rows: str(
                describe_clusters(model, rows)
            ),
        }
        plain, described = race(calls, repeats=3)[0].values()
        row(name, duration(plain), duration(described), f"{described / plain:.1f}")


def customers_on(day, purchases):
    purchases = purchases[purchases["date"] < day]
    purchases = purchases.assign(age=(day - purchases["date"]).dt.days)
    return purchases.groupby("customer_id").agg(
        orders=("age", "size"), spend=("dollar_value", "sum"), days_since=("age", "min")
    )


def refit():
    purchases = pd.read_csv(DATA / "tabular/cdnow.csv.gz", parse_dates=["date"])
    days = pd.date_range("1998-01-01", "1998-07-01", freq="MS")
    first, *months = (customers_on(day, purchases) for day in days)
    header(
        "Customers whose number a refit keeps: mean (worst) of six months",
        *("k", "As fitted", "Aligned", "Started from the old centres, and aligned"),
    )
    for k in 4, 8, 20:
        steps = FunctionTransformer(np.log1p), StandardScaler()
        start = make_pipeline(*steps, LloydKMeans(k, random_state=0)).fit(first)
        cells = []
        for is_aligned, is_warm in (False, False), (True, False), (True, True):
            model, kept = start, []
            for table in months:
                before, new = model.predict(table), clone(start)
                if is_warm:
                    new[-1].set_params(init=model[-1].cluster_centers_)
                model = new.fit(table)
                model = align_clusters(model, table, before) if is_aligned else model
                kept.append((model.predict(table) == before).mean())
            cells.append(f"{np.mean(kept):.0%} ({min(kept):.0%})")
        row(k, *cells)


if __name__ == "__main__":
    run(describe, refit)
