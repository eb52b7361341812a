"""From a pile of support messages to named topics, and a route for each new message.

Usage: python examples/texts.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from skcluster import LloydKMeans
from skcluster.inspection import describe_clusters, sort_clusters
from skcluster.plot import plot_clusters, plot_profiles

# A made-up message joins two remarks on one subject, and subjects share some words.
SUBJECTS = [
    [
        "my parcel has not arrived",
        "the tracking page has shown no delivery for days",
        "the courier left my parcel at the wrong address",
        "delivery of my order is late",
        "where is the tracking number for my parcel",
        "the courier missed the delivery",
    ],
    [
        "I want a refund for my order",
        "how do I return these shoes",
        "the return label will not print",
        "I sent the shoes back and got no refund",
        "can I return a gift for a refund",
        "the refund for my return is late",
    ],
    [
        "I forgot my password",
        "the reset link has expired",
        "I cannot log in to my account",
        "my account is locked after a wrong password",
        "no password reset email has arrived",
        "the log in page rejects my password",
    ],
    [
        "my card was charged twice",
        "the payment was declined",
        "why was my card charged $40, not $30",
        "the payment page rejects my card",
        "I see a second payment on my card",
        "I was charged but the payment failed",
    ],
    [
        "please cancel my subscription",
        "how do I pause my monthly plan",
        "the subscription renewed without warning",
        "I want a cheaper monthly plan",
        "can I cancel before the plan renews",
        "my subscription plan costs more now",
    ],
]
OPENINGS = ["", "", "Hello, ", "Hi team, ", "URGENT: ", "Sorry to bother you, but "]
ENDINGS = ["", "", ". Thanks!", ". Please help.", "!!", ". Any news?"]
STRAYS = [
    "Are you hiring?",
    "asdfgh",
    "",
    "Unsubscribe",
    "Win a FREE cruise",
    "Thanks!",
]


def make_messages(n_messages=1200):
    """Return messages on subjects of unequal size, with a few on none."""
    rng = np.random.default_rng(0)
    messages = [
        rng.choice(OPENINGS)
        + ", and ".join(rng.choice(subject, 2, replace=False))
        + rng.choice(ENDINGS)
        for subject in rng.choice(SUBJECTS, n_messages, p=[0.35, 0.25, 0.2, 0.12, 0.08])
    ]
    return messages + STRAYS


messages = make_messages()
model = make_pipeline(
    TfidfVectorizer(stop_words="english", min_df=3),
    TruncatedSVD(
        20, random_state=0
    ),  # brings words that occur together near each other
    # The 1% of messages that fit no topic get -1, and can go to a person.
    LloydKMeans(5, metric="cosine", trim=0.01, random_state=0),
)
model = sort_clusters(model.fit(messages), messages)
topics = describe_clusters(model, messages, n_terms=5, n_examples=2)
print(topics, end="\n\n")

new = ["Still no parcel, where is the courier?", "Need a new password", "Nice weather"]
for message, label in zip(new, model.predict(new), strict=True):
    route = ", ".join(topics[label].terms[:3]) if label >= 0 else "a person"
    print(f"{message!r} goes to: {route}")

_, axes = plt.subplots(1, 2, figsize=(15, 4.4), layout="constrained")
plot_clusters(model, messages, ax=axes[0])
plot_profiles(model, messages, max_features=4, ax=axes[1])
if len(sys.argv) > 1:
    plt.savefig(sys.argv[1])
else:
    plt.show()
