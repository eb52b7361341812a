"""From a log of orders to customer segments that can be handed over, and kept monthly.

Usage: python examples/customers.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from skcluster import LloydKMeans
from skcluster.inspection import align_clusters, describe_clusters, sort_clusters
from skcluster.plot import plot_clusters, plot_profiles

MEASURES = ["orders", "basket", "days_since"]


def make_orders(n_customers=3000):
    """Make up 13 months of orders: four habits that overlap, and the usual mess."""
    rng = np.random.default_rng(0)
    habit = rng.choice(4, n_customers, p=[0.46, 0.09, 0.2, 0.25])
    rate = np.take([7, 40, 5, 3], habit) * rng.lognormal(0, 0.25, n_customers)
    basket = np.take([25, 35, 210, 30], habit) * rng.lognormal(0, 0.3, n_customers)
    rate[:12], basket[:12] = 150, 900  # a few resellers, who are like nobody else
    days_active = np.take([396, 396, 396, 130], habit)
    region = rng.choice(["north", "south", "west"], n_customers)  # unrelated to habit

    customer = np.arange(n_customers).repeat(1 + rng.poisson(rate))
    days = rng.integers(days_active[customer])
    orders = pd.DataFrame(
        {
            "customer": 10_000 + customer,
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D"),
            "amount": (basket[customer] * rng.lognormal(0, 0.3, len(days))).round(2),
            "region": region[customer],
        }
    )
    typo = orders.index[orders["date"] < "2024-06-01"][-1]
    orders.loc[typo, "amount"] = 249_900  # for 24.99
    return orders


def customers_on(day, orders):
    """Return a row for each customer, from the orders before `day`."""
    orders = orders[orders["date"] < day]
    orders = orders.assign(age=(pd.Timestamp(day) - orders["date"]).dt.days)
    return orders.groupby("customer").agg(
        orders=("amount", "size"),
        basket=("amount", "mean"),
        days_since=("age", "min"),
        region=("region", "first"),
    )


orders = make_orders()
january = customers_on("2025-01-01", orders)

print("1. The obvious first try: scale the numbers, encode the region, and fit.\n")
everything = make_column_transformer(
    (StandardScaler(), MEASURES), (OneHotEncoder(), ["region"])
)
first = make_pipeline(everything, LloydKMeans(8, random_state=0)).fit(january)
for cluster in describe_clusters(first, january, n_traits=1).values():
    print(f"{cluster.size:5,}  {''.join(cluster.traits)}")
print("\nThe typo has a cluster to itself, and others only repeat the region.\n")

print("2. Segments that can be used.\n")
# Logarithms make twice as much an equal step at any size. The region stays out of the
# distances, since any category splits the rows cleanly, whether it matters or not.
logarithm = FunctionTransformer(np.log1p, feature_names_out="one-to-one")
model = make_pipeline(
    make_column_transformer((logarithm, MEASURES)),
    StandardScaler(),
    # Habits overlap, so k is a choice: there are four campaigns to run. No segment may
    # be too small for one, and the oddest 1% of customers are set aside.
    LloydKMeans(4, min_cluster_size=0.1, trim=0.01, random_state=0),
)
model = sort_clusters(model.fit(january), january, by="orders", ascending=False)
print(describe_clusters(model, january, n_examples=2))

print("\n3. Next month's refit.\n")
february = customers_on("2025-02-01", orders)
before = model.predict(february)
refit = clone(model).fit(february)
aligned = align_clusters(refit, february, before)
for name, each in ("as fitted", refit), ("aligned", aligned):
    kept = (each.predict(february) == before).mean()
    print(f"Share of customers whose number the refit keeps, {name}: {kept:.2f}")

# What is handed over, say by `to_csv`: each customer's segment, and what each one is.
segments = february.assign(segment=aligned.predict(february))
legend = describe_clusters(aligned, february).to_frame()
print(f"\n{segments.head(3)}\n\n{legend[['size', *MEASURES]].round(1)}")

_, axes = plt.subplots(1, 2, figsize=(13, 4.4), layout="constrained")
plot_clusters(aligned, february, ax=axes[0])
plot_profiles(aligned, february, ax=axes[1])
if len(sys.argv) > 1:
    plt.savefig(sys.argv[1])
else:
    plt.show()
