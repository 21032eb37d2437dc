"""Invented worlds for tests, with their facts as the database alone gives them."""

import asyncio
import sqlite3
from contextlib import closing

import dreamenv
from dreamenv.agents.attempt import attempt
from dreamenv.agents.searcher import Solver
from dreamenv.build.fiction.invent import Order, invent
from dreamenv.build.fiction.rows import identifier
from dreamenv.build.fiction.spec import Spec
from dreamenv.domains.database import read_about


class Fiction:
    def __init__(self, folder, seed=0, spec=None):
        self.order = Order(folder, seed)
        if not self.order.world.exists():
            invent(self.order, spec)
        self.spec = Spec.model_validate_json(read_about(self.order.database)["spec"])

    def load(self):
        """With a model that has nothing to say, so every answer is the database's."""
        return dreamenv.load(self.order.world, dreamenv.ScriptedModel())

    def sql(self, statement, *parameters):
        with closing(sqlite3.connect(self.order.database)) as database, database:
            return database.execute(statement, parameters).fetchall()

    def rows(self):
        """Each row's table and values by its name, with a name for each link."""
        names, rows = {}, {}
        for table in self.spec.tables:
            for number, name, *cells in self.sql(f"SELECT * FROM {identifier(table.plural)}"):
                assert name not in rows
                names[table.noun, number] = name
                pairs = zip(table.columns, cells, strict=True)
                rows[name] = table, {c.label: names[c.to, cell] if c.to else cell for c, cell in pairs}
        return rows

    def scores(self, tables=()):
        """The scripted searcher's, for each task."""
        simulator, solver = self.load(), Solver(tables)
        return [asyncio.run(attempt(solver, simulator, task)).meta["scores"] for task in simulator.world.tasks]
