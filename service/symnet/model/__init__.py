"""The fitted model, its results, its changes and its file."""

from symnet.model.audit import Audit, audit_model
from symnet.model.enrollment import add_sets, find_entries, move_set, remove_sets
from symnet.model.model import GalleryEntry, Model
from symnet.model.names import validate_name
from symnet.model.result import Result, Summary
from symnet.model.storage.file import SUFFIX, load_model
from symnet.model.storage.replacement import check_replaceable
from symnet.model.storage.updates import delete_model, rollback_model, save_model, update_model
from symnet.model.storage.versions import Version, is_deleted, list_versions

__all__ = [
    "SUFFIX",
    "Audit",
    "GalleryEntry",
    "Model",
    "Result",
    "Summary",
    "Version",
    "add_sets",
    "audit_model",
    "check_replaceable",
    "delete_model",
    "find_entries",
    "is_deleted",
    "list_versions",
    "load_model",
    "move_set",
    "remove_sets",
    "rollback_model",
    "save_model",
    "update_model",
    "validate_name",
]
