"""Small applications that fuse events, correctly or not as their arguments say."""

from tests.rig.virtual import later


def early(window_s=0.5, *, deaf_to=None, after_s=0):
    def react(event, peer):
        if event.modality != deaf_to and event.t - peer.memory.get("first", 0) > window_s * 1e6:
            peer.memory["first"] = event.t
            peer.say("done", after_s)

    return react


def late(window_s=0.5, parts=2):
    def react(event, peer):
        def close(group):
            if peer.memory.get("open") is group:
                del peer.memory["open"]
                peer.say("done")

        group = peer.memory.setdefault("open", set())
        if not group:
            later(window_s, close, group)
        group.add(event.modality)
        if len(group) == parts:
            close(group)

    return react


def all_parts(window_s=0.5, parts=2, first=None):
    def react(event, peer):
        waiting = {m: t for m, t in peer.memory.items() if event.t - t <= window_s * 1e6} | {event.modality: event.t}
        peer.memory.clear()
        if len(waiting) < parts:
            peer.memory.update(waiting)
        elif first in (None, min(waiting, key=waiting.get)):
            peer.say("done")

    return react


def always(event, peer):
    peer.say("done")


def only(*modalities):
    return lambda event, peer: event.modality in modalities and peer.say("done")
