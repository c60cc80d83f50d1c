"""Lists 40 orders with their customers, which /lazy loads one by one and /joined all at once."""
import os

from flask import Flask, jsonify
from sqlalchemy import Column, ForeignKey, Integer, Text, create_engine
from sqlalchemy.orm import Session, declarative_base, joinedload, relationship

Base = declarative_base()
application = Flask(__name__)
engine = create_engine(f"postgresql://postgres@127.0.0.1:{os.environ['DATABASE_PORT']}/postgres")


class Customer(Base):
    __tablename__ = "customers"
    id = Column(Integer, primary_key=True)
    name = Column(Text)


class Order(Base):
    __tablename__ = "orders"
    id = Column(Integer, primary_key=True)
    customer_id = Column(ForeignKey("customers.id"))
    customer = relationship(Customer)


def order_summary(order):
    return {"id": order.id, "customer": order.customer.name}


@application.get("/<loading>")
def list_orders(loading):
    with Session(engine) as session:
        orders = session.query(Order).order_by(Order.id)
        if loading == "joined":
            orders = orders.options(joinedload(Order.customer))
        return jsonify([order_summary(order) for order in orders.limit(40)])
