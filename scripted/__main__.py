import uvloop
from aiohttp import web

from scripted.options import read_options
from scripted.provider import application

host, port, key = read_options("scripted")
web.run_app(application(key), host=host, port=port, access_log=None, backlog=2048, loop=uvloop.new_event_loop())
