"""Repaint a photo in 16 colours.

Usage: python examples/photo_colors.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

from skcluster import LloydKMeans

photo = load_sample_image("china.jpg")
pixels = photo.reshape(-1, 3)

model = LloydKMeans(n_clusters=16, random_state=0).fit(pixels)
palette = model.cluster_centers_.round().astype(np.uint8)
repainted = palette[model.labels_].reshape(photo.shape)

n_colors = len(np.unique(pixels, axis=0))
print(f"{len(pixels):,} pixels: {n_colors:,} colours became {len(palette)}")
print(f"Root mean square error: {np.sqrt(model.inertia_ / pixels.size):.1f} of 255")

_, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
for ax, image, count in (axes[0], photo, n_colors), (axes[1], repainted, len(palette)):
    ax.imshow(image)
    ax.set(title=f"{count:,} colours", xticks=[], yticks=[])
if len(sys.argv) > 1:
    plt.savefig(sys.argv[1])
else:
    plt.show()
