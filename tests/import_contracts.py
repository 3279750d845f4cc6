"""A contract for import-linter: a module whose name starts with "_" belongs to its own folder."""

from importlinter import Contract, ContractCheck, output


def reaches_in(importer, imported):
    parts = imported.split(".")
    # The top level's own private folders, such as _core, are shared by the whole package.
    owners = [".".join(parts[:at]) for at, part in enumerate(parts) if at > 1 and part.startswith("_")]
    return any(not f"{importer}.".startswith(f"{owner}.") for owner in owners)


class PrivateModules(Contract):
    def check(self, graph, verbose):
        found = [
            f"{importer} -> {imported}"
            for importer in sorted(graph.modules)
            for imported in sorted(graph.find_modules_directly_imported_by(importer))
            if reaches_in(importer, imported)
        ]
        return ContractCheck(kept=not found, metadata={"imports": found})

    def render_broken_contract(self, check):
        for line in check.metadata["imports"]:
            output.print_error(line)
