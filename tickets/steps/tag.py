from tickets.steps.assignment import Assignment


def tag(work: Assignment) -> None:
    pass
