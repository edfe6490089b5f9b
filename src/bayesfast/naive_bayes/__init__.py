"""Naive Bayes classifiers: drop-ins for `sklearn.naive_bayes`, and one for whole tables."""

from bayesfast.naive_bayes._categorical import CategoricalNB
from bayesfast.naive_bayes._counting import BernoulliNB, ComplementNB, MultinomialNB
from bayesfast.naive_bayes._gaussian import GaussianNB
from bayesfast.naive_bayes._mixed import NaiveBayes

__all__ = ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB", "NaiveBayes"]
