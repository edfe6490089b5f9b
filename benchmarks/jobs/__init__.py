"""Every public job, by subject."""

from . import decisions, metrics, models, sequences, tables

JOBS = [job for subject in (models, sequences, metrics, decisions, tables) for job in subject.jobs()]
