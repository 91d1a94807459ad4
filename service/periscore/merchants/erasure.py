from periscore.alerts.erasure import erase as erase
