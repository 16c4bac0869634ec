from tickets.steps.assignment import Assignment


def plan(work: Assignment) -> None:
    pass
