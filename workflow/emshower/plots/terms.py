"""The words that the page defines. It lists those that it uses."""

import re

TERMS = {
    "Base track": "A particle's segment in one film: a position, and the slopes tx = dx/dz and ty = dy/dz.",
    "Score": "A base track's probability of belonging to a shower.",
    "Confidence": "The probability that a shower is one of its own: not noise, a fragment or hadrons' tracks.",
    "Cause": "The likeliest of electron, photon, hadron and muon to have started a shower.",
    "Electron candidate": "A shower that is not incoming, and whose probability of an electron is at least 0.5.",
    "Vertex": "How many other charged particles are seen to leave a shower's start.",
    "Contained": "Nearly all of the shower is expected inside the scanned volume (showers.containment).",
    "Incoming": "The shower began before the first film or outside the scanned area.",
    "Beyond library": "The energy lies outside the range of the simulated showers, and is extrapolated.",
    "Pitch": "The distance from one film to the next.",
    "Validation bricks": "Labelled bricks that the track classifiers did not learn from. They set the cuts.",
    "Found": "A true shower whose best cluster holds at least half of its tracks, and is at least half pure.",
    "Recovered": "A true shower that is not split, and whose best cluster is 90 % pure and holds over a tenth of it.",
    "Completeness": "The mean share of a recovered shower's tracks that are in its cluster.",
    "Genuine": "The share of reported showers that are the best cluster of a true one, and hold over a tenth of it.",
    "False per brick": "Reported showers that are mostly background, unless they are called a muon's.",
    "Energy bias": "The median of reconstructed over true energy, less 1, for recovered showers.",
    "Energy resolution": "Half the central 68 % range of reconstructed over true energy, over its median.",
    "Precision": "The share of the chosen base tracks that truly belong to a shower.",
    "Recall": "The share of the true shower tracks that are chosen.",
    "Average precision": "The area under the curve of precision against recall; 1 is perfect.",
    "ROC": "The share of shower tracks kept against the share of background kept, as the cut on the score falls.",
    "Located": "A true electron with a shower that starts within 100 µm of its line, 3 films and 20 mrad.",
    "Identified": "A located electron whose shower is called an electron, with half the least energy that counts.",
    "Mistaken": "The share of the events with no primary electron in which a shower is called one.",
    "Purity": "In the calorimeter, the share of a cluster's energy that comes from its particle.",
    "F1": "In the calorimeter, the harmonic mean of that purity and the share of a particle's energy in its cluster.",
}


def used_in(text: str) -> dict[str, str]:
    return {term: meaning for term, meaning in TERMS.items() if re.search(rf"\b{term}", text, re.IGNORECASE)}
