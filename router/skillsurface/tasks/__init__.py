"""Labelled tasks: the one format for suites, examples and batches, and the append-only feedback log."""

from skillsurface.tasks.feedback import FeedbackLog
from skillsurface.tasks.files import read_suite, read_tasks, write_tasks
from skillsurface.tasks.journal import Journal
from skillsurface.tasks.records import read_records
from skillsurface.tasks.tables import write_csv
from skillsurface.tasks.task import Task, located, model_written_note, resolve_gold
