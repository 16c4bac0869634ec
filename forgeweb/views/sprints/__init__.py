from django.urls import path

from forgeweb.views.sprints import plans, sprints

urlpatterns = [
    path("", sprints.index, name="sprints"),
    path("new/", sprints.new, name="new-sprint"),
    path("<int:pk>/", sprints.sprint, name="sprint"),
    path("<int:pk>/cap/", sprints.set_cap, name="cap-sprint"),
    path("<int:pk>/end/", sprints.end, name="end-sprint"),
    path("lessons/<int:pk>/", sprints.decide_lesson, name="lesson"),
    path("plans/new/", plans.new, name="new-plan"),
    path("plans/<int:pk>/", plans.plan, name="plan"),
    path("plans/<int:pk>/do/<slug:verb>/", plans.plan_action, name="plan-action"),
    path("plans/<int:pk>/<int:number>/", plans.draft, name="draft"),
]
