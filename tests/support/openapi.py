"""Compares requests and answers with an OpenAPI file by their names, as a schema lets a misspelt name pass."""

import re
from functools import reduce


def _pattern(template):
    return re.compile("[^/]+".join(map(re.escape, re.split(r"\{[^}]+\}", template))))


class Description:
    def __init__(self, document):
        self.document = document
        self.templates = [(_pattern(name), name) for name in document["paths"]]

    def template(self, method, path):
        """The path's name in the file, or None."""
        fitting = [name for pattern, name in self.templates if pattern.fullmatch(path) and self.operation(method, name)]
        return min(fitting, key=lambda name: name.count("{"), default=None)

    def operation(self, method, template):
        return self.document["paths"][template].get(method.lower())

    def parameters(self, operation):
        return [self.resolved(parameter) for parameter in operation.get("parameters", ())]

    def unknown_names(self, value, schemas, where):
        """The fields of `value`, at any depth, that none of the schemas has."""
        schemas = [option for schema in schemas for option in self._options(schema)]
        if isinstance(value, list):
            for item in value:
                yield from self.unknown_names(item, [schema.get("items", schema) for schema in schemas], where)
        elif isinstance(value, dict):
            for name, item in value.items():
                inner = [schema["properties"][name] for schema in schemas if name in schema.get("properties", ())]
                yield from self.unknown_names(item, inner, f"{where}.{name}") if inner else [f"{where}.{name}"]

    def resolved(self, node):
        if "$ref" not in node:
            return node
        return self.resolved(reduce(dict.get, node["$ref"].split("/")[1:], self.document))

    def _options(self, schema):
        yield (schema := self.resolved(schema))
        for part in [*schema.get("oneOf", ()), *schema.get("anyOf", ()), *schema.get("allOf", ())]:
            yield from self._options(part)
