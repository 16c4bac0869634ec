from tickets.steps.assignment import Assignment


def promote(work: Assignment) -> None:
    pass
