"""Group sentences by cosine distance, and name each group by its heaviest words.

Usage: python examples/text_topics.py
"""

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from skcluster import LloydKMeans

sentences = [
    "Knead the dough and bake the bread in a hot oven",
    "Sift the flour, then rub the butter into the dough",
    "Bread needs only flour, water, salt and an oven",
    "Bake the cake until the butter browns in the oven",
    "Let the dough rise before you bake the bread",
    "The telescope found a planet in orbit around a dim star",
    "A moon keeps its orbit close to the planet",
    "Light from the star took years to reach the telescope",
    "The probe left orbit and photographed the moon and its planet",
    "Point the telescope at the moon or at a bright star",
    "The striker scored a late goal to win the match",
    "Our team lost the match to a penalty goal",
    "The keeper saved a penalty from their best striker",
    "A single goal sent the team to the top of the league",
    "The league fined the team after the match",
]

# The tf-idf matrix is sparse, and stays so.
words = TfidfVectorizer(stop_words="english")
model = LloydKMeans(n_clusters=3, metric="cosine", n_init=10, random_state=0)
pipeline = make_pipeline(words, model).fit(sentences)

vocabulary = words.get_feature_names_out()
for cluster, center in enumerate(model.cluster_centers_):
    print(f"Cluster {cluster}: {', '.join(vocabulary[center.argsort()[::-1][:4]])}")
    print(f"  typical: {sentences[model.representative_indices_[cluster]]}")

new = "Which planet has the largest moon?"
print(f"{new!r} goes to cluster {pipeline.predict([new])[0]}")
